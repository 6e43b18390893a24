# A Monday on the cluster in policy/. docs/simulate.md has the format.
version: 1
start: 2026-01-05

users: # each with their groups, the primary one first
  airflow: [services]
  maria: [analysts, staff]
  jacob: [analysts, staff]
  li.wei: [analysts, staff]
  amara: [analysts, staff]
  tomas: [analysts, staff]
  noor: [analysts, staff]
  priya: [science, staff]
  sven: [science, staff]
  dana: [data-eng, staff]
  omar: [ops, staff]
  intern: [staff]

events:
  # What runs by the clock.
  - {at: "00:10", every: 1h, until: "24:00", submit: ingest, user: airflow, queue: etl, runs: 25m, tags: [hourly]}
  - {at: "01:00", submit: nightly-etl, user: airflow, queue: etl, priority: 8, lifetime: 5h, runs: 5h40m}
  - {at: "05:30", update: nightly-etl, user: omar, lifetime: 8h} # it is late, and gets six hours
  - {at: "07:00", every: 30m, until: "19:00", submit: dashboard, user: airflow, queue: reports, runs: 8m}
  - {at: "09:05", every: 50m, until: "17:00", submit: hive-query, user: jacob, real_user: hive, queue: reports, runs: 4m}

  # Six analysts, and room for four.
  - {at: "08:40", submit: churn, user: maria, priority: 10, runs: 2h30m}
  - {at: "08:55", submit: funnel, user: jacob, runs: 1h10m}
  - {at: "09:10", submit: notebook, user: li.wei, lifetime: 12h} # left open all day
  - {at: "09:20", submit: forecast, user: amara, runs: 3h}
  - {at: "09:30", submit: cohorts, user: tomas, runs: 45m}
  - {at: "09:45", submit: pricing, user: noor, priority: 4, runs: 1h}
  - {at: "10:15", submit: shortcut, user: noor, queue: etl, runs: 1h}
  - {at: "13:00", every: 40m, until: "17:30", submit: adhoc, user: maria, priority: 6, runs: 15m}
  - {at: "13:20", every: 1h, until: "17:00", submit: extract, user: tomas, runs: 20m}

  # Training.
  - {at: "09:00", submit: ranker, user: priya, priority: 4, runs: 10h}
  - {at: "10:30", submit: sweep, user: sven, lifetime: 2d, runs: 20h}
  - {at: "11:00", kill: sweep, user: priya}
  - {at: "14:00", move: sweep, queue: default, user: omar}
  - {at: "14:05", move: sweep, queue: default, user: omar, force: true}
  - {at: "15:00", reload: [policy, afternoon.xml]} # ranker keeps its twelve hours
  - {at: "15:30", submit: embeddings, user: sven, lifetime: 12h, runs: 6h}

  # Everything else.
  - {at: "10:00", submit: tutorial, user: intern, priority: 5, runs: 10m}
  - {at: "10:20", submit: typo, user: intern, queue: defualt}
  - {at: "11:30", submit: backfill, user: dana, queue: etl, priority: 7}
  - {at: "12:15", update: backfill, user: omar, priority: 9}
  - {at: "16:10", finish: backfill}
  - {at: "16:30", submit: runaway, user: dana, queue: etl, runs: 9h}
  - {at: "17:10", kill: runaway, user: omar}
