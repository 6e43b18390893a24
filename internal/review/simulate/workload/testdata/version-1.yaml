version: 1
start: 2026-03-02T06:00:00+01:00
users:
  007: [no, staff]
events:
  - &job {at: 10:30, submit: a, user: 007, queue: etl, priority: 0, lifetime: 1d, runs: 90s, tags: x}
  - {<<: *job, at: 1h, every: 2h, until: 11:00, submit: b}
  - {at: 2026-03-02T09:30:00Z, move: a, queue: ops, force: yes}
  - {at: 25:00, reload: [base, overlay.xml]}
