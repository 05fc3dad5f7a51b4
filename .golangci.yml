# Linters that find faults, not ones that enforce a taste. This file also
# governs bench/, because golangci-lint looks for it in parent folders.
version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - makezero
    - misspell # With no locale it accepts both UK and US spelling.
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Deferred after a commit, it always reports that the transaction is over.
        - (*database/sql.Tx).Rollback
        - (github.com/jackc/pgx/v5.Tx).Rollback
    gocritic:
      disabled-checks:
        - ifElseChain
        - singleCaseSwitch
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments
        - name: receiver-naming
        - name: time-equal
        - name: waitgroup-by-value
  exclusions:
    presets:
      - std-error-handling # Close, Flush, os.Remove and printing.

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
