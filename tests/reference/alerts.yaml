# For `promtool test rules`: each alert is quiet, and then fires.
rule_files: [../../packaging/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="hall", job="eyewitness"}', values: 1 0 1 0x9}
    alert_rule_test:
      - {alertname: EyewitnessDown, eval_time: 2m}
      - alertname: EyewitnessDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: hall, job: eyewitness, severity: critical}
            exp_annotations: {summary: "eyewitness on hall does not answer. See journalctl -u eyewitness."}
  - interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{instance="hall", job="eyewitness"}', values: 1 1 2 2 2 3 4 5}
    alert_rule_test:
      - {alertname: EyewitnessRestarting, eval_time: 4m}
      - alertname: EyewitnessRestarting
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: hall, job: eyewitness, severity: warning}
            exp_annotations: {summary: "eyewitness on hall keeps restarting."}
  - interval: 1m
    input_series:
      - {series: 'eyewitness_camera_up{camera="porch"}', values: 1 0 0 1 0x9}
    alert_rule_test:
      - {alertname: EyewitnessCameraDown, eval_time: 5m}
      - alertname: EyewitnessCameraDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {camera: porch, severity: warning}
            exp_annotations: {summary: "Camera porch sends no frames. Run eyewitness doctor."}
  - interval: 1m
    input_series:
      - {series: 'eyewitness_camera_up{camera="porch"}', values: 1 0 1 0 1 0 1 0 1 0 1 0 1 0}
    alert_rule_test:
      - {alertname: EyewitnessCameraFlapping, eval_time: 5m}
      - alertname: EyewitnessCameraFlapping
        eval_time: 13m
        exp_alerts:
          - exp_labels: {camera: porch, severity: warning}
            exp_annotations: {summary: "Camera porch keeps losing its connection."}
  - interval: 1m
    input_series:
      - {series: 'eyewitness_broker_connected{instance="hall"}', values: 1 0x9}
    alert_rule_test:
      - {alertname: EyewitnessBrokerDown, eval_time: 3m}
      - alertname: EyewitnessBrokerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: hall, severity: critical}
            exp_annotations: {summary: "eyewitness on hall cannot reach the MQTT broker."}
  - interval: 1m
    input_series:
      - {series: 'eyewitness_frames_skipped_total{camera="porch"}', values: 0+10x30 500+200x40}
      - {series: 'eyewitness_frames_analysed_total{camera="porch"}', values: 0+230x30 6940+40x40}
    alert_rule_test:
      - {alertname: EyewitnessFallingBehind, eval_time: 30m}
      - alertname: EyewitnessFallingBehind
        eval_time: 65m
        exp_alerts:
          - exp_labels: {camera: porch, severity: warning}
            exp_annotations: {summary: "There is no time for over half of camera porch's frames. The machine is too small."}
  - interval: 1m
    input_series:
      - {series: 'eyewitness_history_up{instance="hall"}', values: 1 0x9}
    alert_rule_test:
      - {alertname: EyewitnessHistoryNotSaved, eval_time: 3m}
      - alertname: EyewitnessHistoryNotSaved
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: hall, severity: critical}
            exp_annotations: {summary: "eyewitness on hall cannot save its history. The disk may be full."}
  - interval: 1m
    input_series:
      - {series: 'eyewitness_history_damaged_total{instance="hall"}', values: 0 0 1}
    alert_rule_test:
      - {alertname: EyewitnessHistoryDamaged, eval_time: 1m}
      - alertname: EyewitnessHistoryDamaged
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: hall, severity: warning}
            exp_annotations: {summary: "eyewitness on hall has set a damaged history aside. Check the disk."}
  - interval: 1m
    input_series:
      - {series: 'eyewitness_history_capped{instance="hall"}', values: 0 1x70}
    alert_rule_test:
      - {alertname: EyewitnessRetentionShortened, eval_time: 30m}
      - alertname: EyewitnessRetentionShortened
        eval_time: 65m
        exp_alerts:
          - exp_labels: {instance: hall, severity: info}
            exp_annotations: {summary: "history.max_megabytes on hall holds less than history.retention."}
  - interval: 1m
    input_series:
      - {series: 'eyewitness_config_ok{instance="hall"}', values: 1 0x9}
    alert_rule_test:
      - {alertname: EyewitnessReloadFailed, eval_time: 3m}
      - alertname: EyewitnessReloadFailed
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: hall, severity: warning}
            exp_annotations: {summary: "eyewitness on hall refused its new config, and would not start with it."}
