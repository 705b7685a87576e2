apiVersion: apps/v1
kind: Deployment
metadata:
  name: consort-proxy
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: consort-proxy }
  template:
    metadata:
      labels: { app.kubernetes.io/name: consort-proxy }
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: haproxy
          image: haproxy:3.2
          env:
            - name: NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            - { name: REPLICAS, value: 'consort-replicas.$(NAMESPACE).svc.cluster.local' }
          ports:
            - { name: http, containerPort: 8000 }
            - { name: grpc, containerPort: 8001 }
          readinessProbe:
            httpGet: { path: /proxy/ready, port: http }
            periodSeconds: 3
          lifecycle:
            preStop: { exec: { command: [sleep, '15'] } }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /usr/local/etc/haproxy, readOnly: true }
      volumes:
        - name: config
          configMap: { name: consort-proxy }
