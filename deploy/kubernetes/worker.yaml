apiVersion: apps/v1
kind: Deployment
metadata:
  name: wherefrom-worker
spec:
  replicas: 1
  selector:
    matchLabels: &worker {app.kubernetes.io/name: wherefrom, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *worker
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
          args: [serve, --role=worker]
          envFrom:
            - configMapRef: {name: wherefrom}
            - secretRef: {name: wherefrom}
          env:
            # Below the limit, so that a build that is too large fails with a reason and the pod lives.
            - {name: WHEREFROM_INDEX_MEMORY, value: 4GiB}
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
          resources:
            requests: {cpu: "1", memory: 5Gi}
            limits: {memory: 5Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /data}
      volumes:
        - name: spool
          emptyDir: {}
