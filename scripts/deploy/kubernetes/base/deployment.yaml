apiVersion: apps/v1
kind: Deployment
metadata:
  name: consort
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: { app.kubernetes.io/name: consort }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  # The proxy learns of a new replica from DNS, whose answers may be 30 s old. Until then an old replica must stay.
  minReadySeconds: 35
  template:
    metadata:
      labels: { app.kubernetes.io/name: consort }
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '8002'
    spec:
      # The three times below, 15 s for models to finalize, and a margin.
      terminationGracePeriodSeconds: 100
      automountServiceAccountToken: false
      # They would fill the environment with variables that start with CONSORT_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: consort }
      containers:
        - name: consort
          image: registry.example/consort:cpu
          args:
            - serve
            - --model-repository=/models
            - --host=0.0.0.0
            - --api-keys-file=/etc/consort/keys/api-keys
            - --admin-keys-file=/etc/consort/keys/admin-keys
            - --drain-secs=15
            - --drain-sequences-secs=30
            - --exit-timeout-secs=30
          ports:
            - { name: http, containerPort: 8000 }
            - { name: grpc, containerPort: 8001 }
            - { name: metrics, containerPort: 8002 }
          # Ports open once every model is loaded and warm. This allows ten minutes.
          startupProbe:
            httpGet: { path: /v2/health/live, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /v2/health/ready, port: metrics }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /v2/health/live, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # The memory budget is a quarter of the memory limit, and the workers follow the CPU limit.
          resources:
            requests: { cpu: '2', memory: 4Gi }
            limits: { cpu: '2', memory: 4Gi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            # Not the volume's root, whose lost+found would be taken for a model.
            - { name: models, subPath: models, mountPath: /models, readOnly: true }
            - { name: keys, mountPath: /etc/consort/keys, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: models
          persistentVolumeClaim: { claimName: consort-models, readOnly: true }
        - name: keys
          secret: { secretName: consort-keys }
        - name: tmp
          emptyDir: {}
