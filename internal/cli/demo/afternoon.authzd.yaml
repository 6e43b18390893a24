# From 15:00 the analysts run their own reports.
version: 1
hadoop: {access: extend}

queues:
  prod:
    queues:
      reports:
        submit: {groups: [analysts]}
