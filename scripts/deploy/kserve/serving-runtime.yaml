apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: consort
spec:
  annotations:
    prometheus.kserve.io/port: '8002'
    prometheus.kserve.io/path: /metrics
  # None is chosen by itself, so other runtimes keep their models. An InferenceService names this one.
  supportedModelFormats:
    - { name: consort, version: '1', autoSelect: false }
    - { name: triton, version: '2', autoSelect: false }
  protocolVersions: [v2, grpc-v2]
  containers:
    - name: kserve-container
      image: registry.example/consort:cpu
      args:
        - serve
        - --model-repository=/mnt/models
        - --host=0.0.0.0
        # KServe's ingress domain, whose names its gateway passes on. With no keys, the server answers only to names it knows.
        - --allowed-hosts=*.example.com
        - --http-port=8080
        - --grpc-port=9000
        - --drain-secs=15
        - --drain-sequences-secs=30
        - --exit-timeout-secs=30
      startupProbe:
        httpGet: { path: /v2/health/live, port: 8080 }
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 300
      readinessProbe:
        httpGet: { path: /v2/health/ready, port: 8080 }
        periodSeconds: 3
        timeoutSeconds: 3
        failureThreshold: 2
      livenessProbe:
        httpGet: { path: /v2/health/live, port: 8080 }
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      resources:
        requests: { cpu: '2', memory: 4Gi }
        limits: { cpu: '2', memory: 4Gi }
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: tmp, mountPath: /tmp }
  volumes:
    - name: tmp
      emptyDir: {}
