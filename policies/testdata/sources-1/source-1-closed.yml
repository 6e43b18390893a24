version: 1
queues: {etl: {submit: {users: ann}}}
