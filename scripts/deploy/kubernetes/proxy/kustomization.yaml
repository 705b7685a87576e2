# Goes beside ../base or ../gpu.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - services.yaml
configMapGenerator:
  - name: consort-proxy
    files: [haproxy.cfg]
