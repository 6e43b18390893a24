version: 1

tests:
  - name: an image from the company's registry runs
    request: {user: dee, queue: default, application: {image: registry.example.org/spark:3.5}}
    expect: {allowed: true}

  - name: one from a host that only begins alike does not
    request: {user: dee, queue: default, application: {image: registry.example.org.example.net/spark}}
    expect: {allowed: false, reasons: [custom_denied]}

  - name: work without an image runs
    request: {user: dee, queue: default}
    expect: {allowed: true}
