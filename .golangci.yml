version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - revive
    - unconvert
    - unparam
  settings:
    errorlint:
      errorf: false # %v is how a cause is quoted without passing on its category
    misspell:
      ignore-rules:
        - rela # ELF's relocations with addends
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: unreachable-code
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/wherefrom/wherefrom
