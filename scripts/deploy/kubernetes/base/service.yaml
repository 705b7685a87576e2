apiVersion: v1
kind: Service
metadata:
  name: consort
spec:
  selector: { app.kubernetes.io/name: consort }
  # Keeps a client's sequences on one replica while that is ready. Through a restart it takes ../proxy.
  sessionAffinity: ClientIP
  ports:
    - { name: http, port: 8000, targetPort: http }
    - { name: grpc, port: 8001, targetPort: grpc, appProtocol: kubernetes.io/h2c }
