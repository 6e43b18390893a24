# The top level of this file is root.ads.
version: 1

teams:
  oncall: {users: [ana], teams: [operators]}

submit: {groups: [ads]}
administer: {teams: [oncall]}

queues:
  serving:
    priorities:
      - {teams: [oncall], max: 6}
      - {groups: [ads], max: 4}
  reports:
    lifetime: {max: 4h}
  experiments:
    delegate: {to: experiments, max-priority: 2, max-lifetime: 2h}

tests:
  - name: whoever is on call may use priority 6
    request: {user: ana, queue: serving, priority: 6}
    expect: {allowed: true, priority: 6, lifetime: 1d}
  - name: others fall back to 4
    request: {user: abe, groups: [ads], queue: serving, priority: 6}
    expect: {allowed: true, priority: 4}
