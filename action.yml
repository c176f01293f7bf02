name: stackgen
description: Installs stackgen, and optionally runs one of its commands.
branding: {icon: layers, color: blue}
inputs:
  version:
    description: A release's tag, such as v0.1.0. Default is the ref of this action. With any other ref, stackgen is built from source.
    default: ""
  directory:
    description: The fleet's folder.
    default: "."
  args:
    description: The command to run, such as `validate --format github`. It is split at white space, and no shell reads it.
    default: ""
runs:
  using: composite
  steps:
    - name: Install stackgen
      shell: bash
      env:
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        VERSION: ${{ inputs.version }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/install"
    - name: Run stackgen
      if: inputs.args != ''
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.args }}
        FLEET: ${{ inputs.directory }}
      run: |
        set -f
        # shellcheck disable=SC2086
        stackgen -C "$FLEET" $ARGUMENTS
