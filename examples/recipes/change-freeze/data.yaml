freezes:
  - queue: root.prod
    from: 2026-03-31T18:00:00Z
    until: 2026-04-02T06:00:00Z
    reason: the quarter's books are closing
    exempt_groups: [platform]
