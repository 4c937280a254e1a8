name: sizediff
description: Check a build against size budgets, and report which functions grew.
branding:
  icon: bar-chart-2
  color: blue

inputs:
  old:
    description: The baseline, as a binary, a folder or a snapshot. Leave it out to judge only max-size budgets.
    default: ""
  new:
    description: The build to judge.
    required: true
  config:
    description: The budgets. By default, sizediff.toml in the workspace.
    default: ""
  max-growth:
    description: A budget on the image total, such as 4K or 0.5%.
    default: ""
  max-function-growth:
    description: A budget on each function.
    default: ""
  identical:
    description: With "true", fail on any change in code or data.
    default: "false"
  arch:
    description: The slice of a universal file.
    default: ""
  waive:
    description: A reason to let exceeded budgets pass. Empty enforces them.
    default: ""

outputs:
  verdict:
    description: passed, waived, failed, or error when there is no answer.
    value: ${{ steps.check.outputs.verdict }}
  report:
    description: The path of the Markdown report.
    value: ${{ steps.check.outputs.report }}
  changed:
    description: '"false" if the check passed and no size changed, else "true".'
    value: ${{ steps.check.outputs.changed }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv="$RUNNER_TEMP/sizediff-venv"
        "$PYTHON" -m venv "$venv"
        python="$venv/bin/python"
        [ -e "$python" ] || python="$venv/Scripts/python.exe"
        "$python" -P -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python=$python" >> "$GITHUB_OUTPUT"

    - id: check
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        OLD: ${{ inputs.old }}
        NEW: ${{ inputs.new }}
        CONFIG: ${{ inputs.config }}
        MAX_GROWTH: ${{ inputs.max-growth }}
        MAX_FUNCTION_GROWTH: ${{ inputs.max-function-growth }}
        IDENTICAL: ${{ inputs.identical }}
        ARCH: ${{ inputs.arch }}
        WAIVE: ${{ inputs.waive }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/sizediff.XXXXXX")
        report="$folder/report.md"
        options=(${CONFIG:+"--config=$CONFIG"} ${MAX_GROWTH:+"--max-growth=$MAX_GROWTH"} ${ARCH:+"--arch=$ARCH"})
        options+=(${MAX_FUNCTION_GROWTH:+"--max-function-growth=$MAX_FUNCTION_GROWTH"} ${WAIVE:+"--waive=$WAIVE"})
        # Any value but "false" turns it on, so that a typo can't loosen the gate.
        case "$IDENTICAL" in "" | [Ff][Aa][Ll][Ss][Ee]) ;; *) options+=(--identical) ;; esac
        # -P keeps a folder named sizediff in the workspace from standing in for the package.
        check() { "$PYTHON" -P -m sizediff check "$@" "${options[@]}" -- ${OLD:+"$OLD"} "$NEW"; }

        status=0
        check --output "$report" 2> "$folder/errors" || status=$?
        cat "$folder/errors" >&2
        if [ ! -f "$report" ]; then
          status=2
          { printf '**NO VERDICT: sizediff could not judge this build.**\n\n'; tail -n 20 "$folder/errors" | sed 's/^/    /'; } > "$report"
        fi
        cat "$report" >> "$GITHUB_STEP_SUMMARY"

        case $status in 0) verdict=passed ;; 1) verdict=failed ;; *) verdict=error ;; esac
        changed=true
        if [ $status = 0 ]; then
          read -r verdict changed < <(check --format json --top 1 2> /dev/null | "$PYTHON" -P -c '
        import json, sys
        report = json.load(sys.stdin)
        statuses = {budget["status"] for budget in report["budgets"]}
        moved = any(total["delta"] for name, total in report["totals"].items() if name != "file")
        changed = moved or report["symbols"] or statuses != {"passed"}
        print("waived" if "waived" in statuses else "passed", "true" if changed else "false")' | tr -d '\r')
        fi
        printf 'verdict=%s\nreport=%s\nchanged=%s\n' "$verdict" "$report" "$changed" >> "$GITHUB_OUTPUT"
        exit $status
