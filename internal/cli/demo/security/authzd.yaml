# What the security team lays over the cluster's own configuration.
version: 1
hadoop: {access: extend}

queues:
  prod:
    deny:
      - groups: [contractors]
        except: {groups: [ops]}
        message: contractors may not work in production
    queues:
      reports:
        # For the year-end audit. It has lapsed, and lint says so.
        submit: {groups: [finance], until: 2025-02-01T00:00:00Z}
