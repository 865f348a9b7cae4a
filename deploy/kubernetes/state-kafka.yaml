# Revenue by region and minute, in several processes. Events go by region through one
# topic, and state is in another, so it can move to another pod and there is no volume.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shared-revenue
data:
  config.yaml: |
    http: { address: "${HTTP_ADDRESS}" }
    shutdown_timeout: 50s

    input:
      label: orders
      redpanda:
        seed_brokers: [ "${KAFKA}" ]
        topics: [ orders ]
        consumer_group: shared-revenue

    buffer:
      event_window:
        timestamp_mapping: root = this.ts
        key_mapping: root = this.region
        window: { size: 1m }
        watermark:
          max_out_of_orderness: 10s
          partitions_from: orders
          idle_timeout: 1m
        aggregates:
          - { name: revenue, type: sum, mapping: root = this.amount }
        state:
          kafka: { topic: shared-revenue-state, repartition_topic: shared-revenue-by-region }
        limits:
          max_state_bytes: 56MiB # For each key partition. One pod may come to hold all, here up to eight.

    # To orders-result, orders-late and orders-rejected.
    output:
      redpanda:
        seed_brokers: [ "${KAFKA}" ]
        topic: orders-${! @event_window_kind }
        key: ${! @event_window_key | "" }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shared-revenue
spec:
  replicas: 2 # More than one for each partition would only stand by.
  selector:
    matchLabels: { app: shared-revenue }
  template:
    metadata:
      labels: { app: shared-revenue }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "4195" }
    spec:
      terminationGracePeriodSeconds: 60 # Longer than shutdown_timeout.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: connect
          image: tidemark:dev # Build it from the Dockerfile, and push it to your registry.
          args: [ run, /etc/tidemark/config.yaml ]
          env:
            - { name: KAFKA, value: "kafka:9092" }
            - { name: HTTP_ADDRESS, value: "0.0.0.0:4195" }
          ports:
            - { name: http, containerPort: 4195 }
          livenessProbe: # /ping answers during a restore too, so a long one is not cut short.
            httpGet: { path: /ping, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /ready, port: http }
            timeoutSeconds: 5
          resources: # The binary takes Go's memory limit from this one.
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ ALL ] }
          volumeMounts:
            - { name: config, mountPath: /etc/tidemark, readOnly: true }
      volumes:
        - name: config
          configMap: { name: shared-revenue }
