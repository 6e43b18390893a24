version: 1

tests:
  - name: an unmanaged master is refused in production
    request: {user: dee, groups: [data-eng], queue: etl, application: {unmanaged: true}}
    expect: {allowed: false, reasons: [custom_denied]}

  - name: a managed one runs there
    request: {user: dee, groups: [data-eng], queue: etl}
    expect: {allowed: true}

  - name: other queues take both
    request: {user: dee, queue: default, application: {unmanaged: true}}
    expect: {allowed: true}
