# Putting the label `proffer` on a pull request adds a commit that answers its review comments and its failed checks.
name: Address a review
on:
  pull_request:
    types: [labeled]
permissions: {}
concurrency: proffer-review-${{ github.event.pull_request.number }}-${{ github.event.label.name }}

jobs:
  address:
    # This job has secrets and runs the branch's code, so it must never start for a fork.
    if: github.event.label.name == 'proffer' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: write
      pull-requests: write
      actions: read
      checks: read
      statuses: read
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - run: npm ci
      # --allow-host needs user namespaces, which Ubuntu restricts.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: OWNER/proffer@COMMIT
        with:
          from-pr: ${{ github.event.pull_request.number }}
          model: ${{ vars.PROFFER_MODEL }}
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          verify: npm test
          args: |
            --deadline-secs 1800
            --allow-host registries
