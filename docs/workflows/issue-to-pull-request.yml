# Putting the label `proffer` on an issue makes a pull request for it.
name: Issue to pull request
on:
  issues:
    types: [labeled]
permissions: {}
concurrency: proffer-issue-${{ github.event.issue.number }}-${{ github.event.label.name }}

jobs:
  propose:
    if: github.event.label.name == 'proffer'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: write
      pull-requests: write
      issues: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: npm ci
      # --allow-host needs user namespaces, which Ubuntu restricts.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - id: proffer
        uses: OWNER/proffer@COMMIT
        with:
          from-issue: ${{ github.event.issue.number }}
          model: ${{ vars.PROFFER_MODEL }}
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          verify: npm test
          args: |
            --deadline-secs 1800
            --allow-host registries
      - if: ${{ !cancelled() && steps.proffer.outputs.url }}
        run: gh issue comment "$ISSUE" --body "Proposed in $URL"
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUE: ${{ github.event.issue.html_url }}
          URL: ${{ steps.proffer.outputs.url }}
