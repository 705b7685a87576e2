# What differs from ../base/deployment.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: consort
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: consort }
  template:
    spec:
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      containers:
        - name: consort
          image: registry.example/consort:cuda
          args:
            - serve
            - --model-repository=/models
            - --host=0.0.0.0
            - --api-keys-file=/etc/consort/keys/api-keys
            - --admin-keys-file=/etc/consort/keys/admin-keys
            - --drain-secs=15
            - --drain-sequences-secs=30
            - --exit-timeout-secs=30
            # A pod that cannot see its GPU fails, where it would otherwise serve slowly on the CPU.
            # With more GPUs for each pod, list them all.
            - --gpus=0
            - --strict-devices
          resources:
            requests: { cpu: '4', memory: 16Gi, nvidia.com/gpu: '1' }
            limits: { cpu: '4', memory: 16Gi, nvidia.com/gpu: '1' }
