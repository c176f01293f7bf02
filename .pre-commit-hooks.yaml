# `always_run`, because pre-commit's file filters never see a deletion.
# For a fleet in a subfolder, give `args: [-C, FOLDER]`.
- id: stackgen-validate
  name: stackgen validate
  description: Checks the staged fleet. Builds stackgen with Cargo the first time.
  entry: stackgen validate --staged
  language: rust
  pass_filenames: false
  always_run: true
- id: stackgen-validate-system
  name: stackgen validate
  description: Checks the staged fleet, with the stackgen that is on PATH.
  entry: stackgen validate --staged
  language: system
  pass_filenames: false
  always_run: true
