version: 1

tests:
  - name: without the tag, a short name doesn't get around the rule
    request: {user: dee, groups: [data-eng], queue: etl}
    expect: {allowed: false, reasons: [custom_denied]}

  - name: with it, the job runs
    request: {user: dee, groups: [data-eng], queue: etl, application: {tags: [cost-centre=4711]}}
    expect: {allowed: true}

  - name: other queues need none
    request: {user: dee, queue: default}
    expect: {allowed: true}
