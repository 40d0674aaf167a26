# Two pods train one model, on Kubernetes 1.31 or newer. Build the image from the Dockerfile here, and make the job's token:
#   openssl rand -hex 32 | kubectl create secret generic lockstep --from-file=token=/dev/stdin
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lockstep-runs
spec:
  # The pods may be on different nodes. Add the storageClassName of a file system that all can mount, such as NFS.
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: lockstep
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: lockstep
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lockstep
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  # When one pod fails, all end. Their replacements meet again, and resume.
  backoffLimit: 12
  podFailurePolicy:
    rules:
      # An eviction is no failure, and nor is a stop with a checkpoint.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      - action: Ignore
        onExitCodes: {containerName: lockstep, operator: In, values: [75]}
      # An error in the job or its data would only happen again.
      - action: FailJob
        onExitCodes: {containerName: lockstep, operator: In, values: [2]}
  template:
    spec:
      subdomain: lockstep
      restartPolicy: Never
      # SIGTERM has the ranks save a checkpoint.
      terminationGracePeriodSeconds: 120
      containers:
        - name: lockstep
          image: lockstep
          imagePullPolicy: IfNotPresent
          args: [train, /opt/lockstep/examples/fashion-mnist.yaml, --out, /runs/example, --resume, --start-timeout, 10m]
          env:
            - name: LOCKSTEP_RANK
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - {name: LOCKSTEP_WORLD_SIZE, value: "2"}
            - {name: LOCKSTEP_COORDINATOR, value: "lockstep-0.lockstep:29400"}
            - {name: LOCKSTEP_TOKEN_FILE, value: /secret/token}
          resources:
            limits: {cpu: "4", memory: 4Gi}
          volumeMounts:
            - {name: runs, mountPath: /runs}
            - {name: token, mountPath: /secret, readOnly: true}
      volumes:
        - name: runs
          persistentVolumeClaim: {claimName: lockstep-runs}
        - name: token
          secret: {secretName: lockstep, defaultMode: 256} # 0400
