version: 1

tests:
  - name: top priority falls back, and a long job is cut
    request: {user: maria, queue: default, priority: 10, lifetime: 1d}
    expect: {allowed: true, priority: 4, lifetime: 10h}

  - name: anyone may run a short job
    request: {user: sam, queue: default}
    expect: {allowed: true, priority: 0, lifetime: 2h}

  - name: web admins start at 4
    request: {user: wen, groups: [webadmins]}
    expect: {allowed: true, queue: default, priority: 4}

  - name: data engineers run ETL
    request: {user: dee, groups: [data-eng], queue: etl}
    expect: {allowed: true, priority: 5, lifetime: unlimited}

  - name: analysts don't
    request: {user: maria, groups: [analysts], queue: etl}
    expect: {allowed: false, reasons: [queue_acl_denied]}

  - name: a report ends within four hours
    request: {user: maria, groups: [analysts], queue: reports}
    expect: {allowed: true, lifetime: 4h}

  - name: a contractor stays out of production, whatever else they are
    request: {user: con, groups: [data-eng, contractors], queue: etl}
    expect: {allowed: false, message: contractors may not}

  - name: jacob has priority 9 while on call
    request: {user: jacob, groups: [data-eng], queue: etl, priority: 9, time: 2035-12-31T23:00:00Z}
    expect: {allowed: true, priority: 9}

  - name: and not afterwards
    request: {user: jacob, groups: [data-eng], queue: etl, priority: 9, time: 2036-01-04T08:00:00Z}
    expect: {allowed: false, reasons: [priority_denied]}

  - name: operators may use the top priority in production
    request: {user: pat, groups: [platform], queue: etl, priority: 10}
    expect: {allowed: true, priority: 10}

  - name: and administer the cluster
    request: {action: admin, user: pat, groups: [platform]}
    expect: {allowed: true}

  - name: a researcher lands in their own queue
    request: {user: noor, groups: [research]}
    expect: {allowed: true, queue: root.research.noor, created: true, lifetime: 3d}
