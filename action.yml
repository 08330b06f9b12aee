name: proffer
description: Do a task in a sandboxed copy of the checkout, and open a pull request with the result.

inputs:
  task:
    description: What to do. It is passed as data, so text from an issue cannot reach a shell. Optional with from-issue or from-pr.
  from-issue:
    description: The number of an issue to resolve.
  from-pr:
    description: The number of a pull request whose review comments and failed checks get a commit on its branch.
  model:
    description: The model, sent to the gateway unchanged.
    required: true
  api-key:
    description: The gateway's key. Without an endpoint it is taken for Anthropic's.
  endpoint:
    description: The gateway's URL.
  verify:
    description: A command that has to pass. If it still fails in the end, the pull request is a draft.
  attempts:
    description: Do the task this many times at once and take the best.
  base:
    description: Start from this commit. Files that earlier steps changed or made stay out.
    default: HEAD
  args:
    description: Further run flags or @FILE attachments, one to a line and without quotes.
  publish:
    description: "`pr`, `draft`, `branch` (only push) or `none` (leave the ref in the checkout)."
    default: pr
  branch:
    description: The branch to push.
  target:
    description: The branch to merge into.
  token:
    description: Reads the issue, pushes the branch and opens the pull request. The step in which the model works does not get it.
    default: ${{ github.token }}

outputs:
  ref:
    description: The proposal's ref in the checkout, if anything changed.
    value: ${{ steps.publish.outputs.ref }}
  status:
    description: "`clean`, `proposal`, `incomplete`, `cancelled` or `error`."
    value: ${{ steps.publish.outputs.status }}
  url:
    description: The pull request, if there is one.
    value: ${{ steps.publish.outputs.url }}
  branch:
    description: The branch, if one was pushed.
    value: ${{ steps.publish.outputs.branch }}
  exit-code:
    description: proffer's exit code. The action fails unless it is 0.
    value: ${{ steps.publish.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Build proffer
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        if [ ! -e dist/action.cjs ]; then
          npm ci --include=dev --ignore-scripts --no-audit --no-fund
          node build.js
        fi
    - name: Read the issue or the pull request
      id: fetch
      shell: bash
      run: exec node "$GITHUB_ACTION_PATH/dist/action.cjs" fetch 2>&1
      env:
        PROFFER_INPUT_FROM_ISSUE: ${{ inputs.from-issue }}
        PROFFER_INPUT_FROM_PR: ${{ inputs.from-pr }}
        PROFFER_INPUT_PUBLISH: ${{ inputs.publish }}
        PROFFER_INPUT_BRANCH: ${{ inputs.branch }}
        PROFFER_INPUT_TOKEN: ${{ inputs.token }}
    - name: Do the task
      id: work
      shell: bash
      run: exec node "$GITHUB_ACTION_PATH/dist/action.cjs" work 2>&1
      env:
        PROFFER_INPUT_TASK: ${{ inputs.task }}
        PROFFER_INPUT_FROM_ISSUE: ${{ inputs.from-issue }}
        PROFFER_INPUT_FROM_PR: ${{ inputs.from-pr }}
        PROFFER_INPUT_FETCHED: ${{ steps.fetch.outputs.file }}
        PROFFER_INPUT_MODEL: ${{ inputs.model }}
        PROFFER_INPUT_API_KEY: ${{ inputs.api-key }}
        PROFFER_INPUT_ENDPOINT: ${{ inputs.endpoint }}
        PROFFER_INPUT_VERIFY: ${{ inputs.verify }}
        PROFFER_INPUT_ATTEMPTS: ${{ inputs.attempts }}
        PROFFER_INPUT_BASE: ${{ inputs.base }}
        PROFFER_INPUT_ARGS: ${{ inputs.args }}
        PROFFER_INPUT_PUBLISH: ${{ inputs.publish }}
    - name: Publish and report
      id: publish
      shell: bash
      run: exec node "$GITHUB_ACTION_PATH/dist/action.cjs" publish 2>&1
      env:
        PROFFER_INPUT_EVENTS: ${{ steps.work.outputs.events }}
        PROFFER_INPUT_PUBLISH: ${{ inputs.publish }}
        PROFFER_INPUT_BRANCH: ${{ inputs.branch }}
        PROFFER_INPUT_TARGET: ${{ inputs.target }}
        PROFFER_INPUT_TOKEN: ${{ inputs.token }}
    - name: Keep a proposal that was not pushed
      if: ${{ always() && steps.publish.outputs.bundle }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.publish.outputs.artifact }}
        path: ${{ steps.publish.outputs.bundle }}
