# The platform team owns this file. Each other team owns one folder under teams/.
version: 1

teams:
  operators: {users: [yarn], groups: [platform]}

admins: {teams: [operators]}
max-priority: 10

# No team can lift these.
deny:
  - {groups: [leavers], message: this account is being closed}
quotas:
  - {name: each-user, everyone: true, per: user, applications: 50}

priorities:
  - {everyone: true, max: 3}

queues:
  default:
    submit: everyone
    lifetime: {max: 8h}

  ads:
    delegate: {to: teams/ads, max-priority: 6, max-lifetime: 1d}
    quotas:
      - {name: high-priority, everyone: true, from-priority: 5, applications: 10}
    queues: {serving: {}, reports: {}, experiments: {}}

  finance:
    delegate: {to: teams/finance, max-priority: 9, max-lifetime: 7d}
    quotas:
      - {name: urgent, everyone: true, from-priority: 8, applications: 2}
    queues: {ledger: {}, adhoc: {}}

tests:
  - name: a leaver can't use a team's queue
    request: {user: lee, groups: [leavers, ads], queue: reports}
    expect: {allowed: false, reasons: [explicitly_denied]}
  - name: the ledger is never open to everyone
    request: {user: stranger, queue: ledger}
    expect: {allowed: false}
