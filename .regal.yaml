rules:
  idiomatic:
    # The files lie side by side here and in a bundle.
    directory-package-mismatch:
      level: ignore
    # These rules give an object that may be empty, which a partial rule can't say more plainly.
    prefer-set-or-object-rule:
      level: ignore
  imports:
    # The tables are data that authzd generates, and users write the custom rules.
    unresolved-import:
      except-imports: [data.authzd.tables, data.authzd.custom]
    unresolved-reference:
      except-paths: [data.authzd.tables.*, data.authzd.custom.*]
  performance:
    # Resolving a request and judging it are separate steps, each with its own input.
    with-outside-test-context:
      level: ignore
  style:
    # Every function may read the tables.
    external-reference:
      level: ignore
