apiVersion: 1
providers:
  - name: twinserve
    type: file
    options:
      path: /etc/grafana/dashboards
