version: 1

tests:
  - name: on call, with an incident
    request: {user: ola, groups: [analysts, on-call], queue: etl, application: {tags: [incident=812]}}
    expect: {allowed: true, lifetime: 1h, message: broke the glass for incident=812}

  - name: priority limits still apply
    request: {user: ola, groups: [analysts, on-call], queue: etl, priority: 10, application: {tags: [incident=812]}}
    expect: {allowed: false, reasons: [custom_granted, priority_denied]}

  - name: on call, but in no entry of the queue's priority list
    request: {user: ola, groups: [on-call], queue: etl, application: {tags: [incident=812]}}
    expect: {allowed: false, reasons: [custom_granted, priority_denied]}

  - name: no incident, no access
    request: {user: ola, groups: [analysts, on-call], queue: etl}
    expect: {allowed: false, reasons: [queue_acl_denied]}

  - name: nor for someone who is not on call
    request: {user: maria, groups: [analysts], queue: etl, application: {tags: [incident=812]}}
    expect: {allowed: false, reasons: [queue_acl_denied]}
