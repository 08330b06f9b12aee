# Spreads tasks over runners and collects the proposals as refs. No job in which a model works can write to the
# repository. Review them at home:
#   git fetch origin 'refs/proffer/*:refs/proffer/*' && proffer proposals
name: Many tasks
on:
  workflow_dispatch:
    inputs:
      tasks:
        description: 'A JSON list, such as ["Document the parser", "Remove dead code"]'
        required: true
permissions: {}

jobs:
  propose:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: read
    strategy:
      fail-fast: false
      max-parallel: 8
      matrix:
        task: ${{ fromJSON(inputs.tasks) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: npm ci
      - id: proffer
        uses: OWNER/proffer@COMMIT
        with:
          task: ${{ matrix.task }}
          model: ${{ vars.PROFFER_MODEL }}
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          verify: npm test
          # A ref carries its baseline along. With a base, that is the commit and no file of the runner's.
          base: ${{ github.sha }}
          publish: none
          args: --deadline-secs 1800
      - if: ${{ !cancelled() && steps.proffer.outputs.ref }}
        run: git bundle create "$RUNNER_TEMP/$INDEX.bundle" --glob=refs/proffer/agent --glob=refs/proffer/raw ^HEAD
        env:
          INDEX: ${{ strategy.job-index }}
      - if: ${{ !cancelled() && steps.proffer.outputs.ref }}
        uses: actions/upload-artifact@v4
        with:
          name: proposal-${{ strategy.job-index }}
          path: ${{ runner.temp }}/${{ strategy.job-index }}.bundle

  collect:
    needs: propose
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          pattern: proposal-*
          merge-multiple: true
          path: ${{ runner.temp }}/bundles
      - run: |
          shopt -s nullglob
          for bundle in "$RUNNER_TEMP"/bundles/*.bundle; do
            git fetch "$bundle" 'refs/proffer/*:refs/proffer/*'
            git push origin 'refs/proffer/*:refs/proffer/*'
          done
