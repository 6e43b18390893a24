version: 1

tests:
  - name: on a Monday morning, ad hoc work is held back
    request: {user: maria, queue: default, priority: 4, time: 2026-01-05 09:00+01:00}
    expect: {allowed: true, priority: 2, lifetime: 1h, reasons: [custom_capped]}

  - name: in the evening it is not
    request: {user: maria, queue: default, priority: 4, time: 2026-01-05 17:00+01:00}
    expect: {allowed: true, priority: 4, lifetime: 2h}

  - name: nor on a Sunday
    request: {user: maria, queue: default, priority: 4, time: 2026-01-04 10:00+01:00}
    expect: {allowed: true, priority: 4}

  - name: nor in production
    request: {user: dee, groups: [data-eng], queue: etl, time: 2026-01-05 10:00+01:00}
    expect: {allowed: true, priority: 5}
