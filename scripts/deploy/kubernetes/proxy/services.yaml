apiVersion: v1
kind: Service
metadata:
  name: consort-proxy
spec:
  selector: { app.kubernetes.io/name: consort-proxy }
  # Each proxy has its own table of sequences.
  sessionAffinity: ClientIP
  ports:
    - { name: http, port: 8000, targetPort: http }
    - { name: grpc, port: 8001, targetPort: grpc, appProtocol: kubernetes.io/h2c }
---
# Its name resolves to the address of every replica that is ready.
apiVersion: v1
kind: Service
metadata:
  name: consort-replicas
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: consort }
  ports:
    - { name: http, port: 8000, targetPort: http }
