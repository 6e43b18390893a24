version: 1

tests:
  - name: the group may use the label
    request: {user: dee, groups: [ml], queue: default, application: {node_label: gpu}}
    expect: {allowed: true}

  - name: others may not
    request: {user: eve, queue: default, application: {node_label: gpu}}
    expect: {allowed: false, reasons: [custom_denied]}

  - name: other labels are open
    request: {user: eve, queue: default, application: {node_label: ssd}}
    expect: {allowed: true}
