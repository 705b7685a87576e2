apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: pipelines
  annotations:
    serving.kserve.io/deploymentMode: RawDeployment
    serving.kserve.io/enable-prometheus-scraping: 'true'
spec:
  predictor:
    minReplicas: 2
    maxReplicas: 10
    terminationGracePeriodSeconds: 100
    model:
      runtime: consort
      modelFormat: { name: consort }
      protocolVersion: v2
      # The whole repository, with a folder for each model.
      storageUri: pvc://consort-models/models
