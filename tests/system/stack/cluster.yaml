apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: stack}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: orders, emptyDir: {}}]
      containers:
        - name: api
          image: STACK-api
          imagePullPolicy: Never
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: orders, mountPath: /var/lib/api}]
          readinessProbe: {exec: {command: [/api, 127.0.0.1, "8080"]}}
          livenessProbe: {tcpSocket: {port: 8080}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup, namespace: stack}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        metadata: {labels: {app: backup}}
        spec:
          restartPolicy: Never
          securityContext: {runAsUser: 999, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: backup
              image: STACK-cache
              command: [redis-server]
              args: [--save, "1 1"]
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              lifecycle: {preStop: {exec: {command: [redis-cli, save]}}}
