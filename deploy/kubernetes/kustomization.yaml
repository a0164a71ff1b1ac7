# Bring a Postgres database and a bucket. Set the image and the settings below, then:
#
#   kubectl create secret generic wherefrom --from-env-file=secrets.env
#   kubectl apply -k deploy/kubernetes
#
# secrets.env has WHEREFROM_ADMIN_TOKEN, WHEREFROM_DATABASE_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, worker.yaml]
images:
  - name: wherefrom
    newName: registry.example.com/wherefrom
    newTag: your-tag
configMapGenerator:
  - name: wherefrom
    literals:
      - WHEREFROM_S3_ENDPOINT=https://s3.example.com
      - WHEREFROM_S3_BUCKET=wherefrom
