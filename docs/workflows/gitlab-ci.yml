# The three workflows for GitLab CI. The project needs these variables:
#   PROFFER_PACKAGE     what `npm install` takes: the URL of proffer's tarball or repository
#   PROFFER_MODEL
#   ANTHROPIC_API_KEY   masked and protected
#   GITLAB_TOKEN        masked and protected; a project access token with the Developer role and the api scope
stages: [test, propose, collect]

default:
  image: node:22

.proffer:
  stage: propose
  timeout: 40m
  variables:
    PROFFER_DEADLINE_SECS: "1800"
  before_script:
    # The job's token cannot push, and the model's commands could read it in the remote's URL.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config --local --unset-all include.path || true
    - npm install --global --install-links "$PROFFER_PACKAGE"
    - npm ci

test:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "push"
  script:
    - npm ci
    - npm test

# Started by a webhook for issue events, whose URL is that of a pipeline trigger.
issue to merge request:
  extends: .proffer
  rules:
    - if: $CI_PIPELINE_SOURCE == "trigger"
  script:
    - |
      task=$(node -e '
        const { changes, object_attributes: issue } = JSON.parse(fs.readFileSync(process.env.TRIGGER_PAYLOAD));
        const has = (labels) => labels?.some(({ title }) => title === "proffer");
        if (has(changes?.labels?.current) && !has(changes.labels.previous)) {
          console.log("Resolve issue #%d: %s\n\n%s", issue.iid, issue.title, issue.description ?? "");
        }')
    - |
      if [ -n "$task" ]; then
        printf %s "$task" | proffer -p - --base HEAD --verify 'npm test' --pr
      fi

fix a red build:
  extends: .proffer
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_COMMIT_REF_PROTECTED == "true"
      when: on_failure
  script:
    - |
      task='npm test fails on this commit. Find the cause and fix it. If it passes, change nothing.'
      proffer -p "$task" --base HEAD --verify 'npm test' --pr </dev/null

# Started with "Run pipeline". Review the proposals at home:
#   git fetch origin 'refs/proffer/*:refs/proffer/*' && proffer proposals
many tasks:
  extends: .proffer
  rules:
    - if: $CI_PIPELINE_SOURCE == "web"
  parallel:
    matrix:
      - TASK: [Document the parser, Remove dead code]
  script:
    - printf %s "$TASK" | proffer -p - --base "$CI_COMMIT_SHA" --verify 'npm test'
  after_script:
    - git bundle create "proposal-$CI_NODE_INDEX.bundle" --glob=refs/proffer/agent --glob=refs/proffer/raw ^HEAD || true
  artifacts:
    when: always
    paths: [proposal-*.bundle]

collect:
  stage: collect
  rules:
    - if: $CI_PIPELINE_SOURCE == "web"
      when: always
  script:
    - |
      helper='!f() { echo username=oauth2; echo "password=$GITLAB_TOKEN"; }; f'
      for bundle in proposal-*.bundle; do
        [ -e "$bundle" ] || continue
        git fetch "$bundle" 'refs/proffer/*:refs/proffer/*'
        git -c credential.helper= -c credential.helper="$helper" push "$CI_PROJECT_URL.git" 'refs/proffer/*:refs/proffer/*'
      done
