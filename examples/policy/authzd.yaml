# The cluster of examples/cluster, with what only this language can say.
version: 1

# When this file is loaded with Hadoop's configuration, its rules replace Hadoop's.
hadoop: {access: replace, priorities: replace, lifetimes: replace, placement: replace}

teams:
  operators: {users: [yarn], groups: [platform]}

admins: {teams: [operators]}
administer: {teams: [operators]}

max-priority: 10
priorities:
  - {users: [maria, jacob], max: 4, default: 3}
  - {groups: [webadmins], max: 6, default: 4}
  - {everyone: true, max: 3}

queues:
  default:
    submit: everyone
    lifetime: {max: 10h, default: 2h}

  prod:
    deny:
      - groups: [contractors]
        except: {teams: [operators]}
        message: contractors may not work in production
    priorities:
      - {groups: [data-eng, analysts], max: 7, default: 5}
      - {teams: [operators], max: 10, default: 5}
      # On call for the year-end close.
      - {users: [jacob], max: 9, default: 5, from: 2035-12-28T08:00:00Z, until: 2036-01-04T08:00:00Z}
    on-exceed: reject
    queues:
      etl:
        submit: {groups: [data-eng]}
      reports:
        submit: {groups: [analysts, data-eng]}
        lifetime: {max: 4h}

  research:
    lifetime: {max: 3d}
    auto-create:
      only-by-placement: true
      capacity: {guaranteed: 25%}
      leaves:
        submit: leaf-owner

placement:
  rules:
    - {groups: [research], queue: research.%user}
