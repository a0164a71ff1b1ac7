apiVersion: apps/v1
kind: Deployment
metadata:
  name: wherefrom-api
spec:
  replicas: 2
  selector:
    matchLabels: &api {app.kubernetes.io/name: wherefrom, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: *api
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add a WHEREFROM_* variable for each service.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wherefrom
          image: wherefrom
          args: [serve, --role=api]
          envFrom:
            - configMapRef: {name: wherefrom}
            - secretRef: {name: wherefrom}
          env:
            - {name: WHEREFROM_CACHE_SIZE, value: 512MiB}
            - {name: GOMEMLIMIT, value: 2500MiB}
          ports:
            - {name: http, containerPort: 7380}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 3
          # Requests go on coming until the service has dropped the pod.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          resources:
            requests: {cpu: "1", memory: 1536Mi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /data}
      volumes:
        - name: spool
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: wherefrom
spec:
  selector: {app.kubernetes.io/name: wherefrom, app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wherefrom-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: wherefrom, app.kubernetes.io/component: api}
