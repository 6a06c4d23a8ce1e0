# For Prometheus's `rule_files`. The scrape job must be called eyewitness.
groups:
  - name: eyewitness
    rules:
      - alert: EyewitnessDown
        expr: up{job="eyewitness"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "eyewitness on {{ $labels.instance }} does not answer. See journalctl -u eyewitness."
      - alert: EyewitnessRestarting
        expr: changes(process_start_time_seconds{job="eyewitness"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "eyewitness on {{ $labels.instance }} keeps restarting."
      - alert: EyewitnessCameraDown
        expr: eyewitness_camera_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} sends no frames. Run eyewitness doctor."
      - alert: EyewitnessCameraFlapping
        expr: changes(eyewitness_camera_up[30m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "Camera {{ $labels.camera }} keeps losing its connection."
      - alert: EyewitnessBrokerDown
        expr: eyewitness_broker_connected == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "eyewitness on {{ $labels.instance }} cannot reach the MQTT broker."
      - alert: EyewitnessFallingBehind
        expr: rate(eyewitness_frames_skipped_total[10m]) > rate(eyewitness_frames_analysed_total[10m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "There is no time for over half of camera {{ $labels.camera }}'s frames. The machine is too small."
      - alert: EyewitnessHistoryNotSaved
        expr: eyewitness_history_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "eyewitness on {{ $labels.instance }} cannot save its history. The disk may be full."
      - alert: EyewitnessHistoryDamaged
        expr: eyewitness_history_damaged_total > 0
        labels: {severity: warning}
        annotations:
          summary: "eyewitness on {{ $labels.instance }} has set a damaged history aside. Check the disk."
      - alert: EyewitnessRetentionShortened
        expr: eyewitness_history_capped == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "history.max_megabytes on {{ $labels.instance }} holds less than history.retention."
      - alert: EyewitnessReloadFailed
        expr: eyewitness_config_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "eyewitness on {{ $labels.instance }} refused its new config, and would not start with it."
