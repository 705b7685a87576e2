apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: consort
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: consort }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # Requests that wait in a replica's queues, by the rule in scripts/deploy/prometheus-adapter.yaml.
    - type: Pods
      pods:
        metric: { name: consort_queue_depth }
        target: { type: AverageValue, averageValue: '4' }
  behavior:
    # Queues are empty as soon as there are enough replicas, so a low depth says little about how many could go.
    scaleDown:
      stabilizationWindowSeconds: 300
      policies:
        - { type: Pods, value: 1, periodSeconds: 120 }
