# Two pods train one model. Build the image from the Dockerfile here, and name a claim that holds the run folder.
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
          resources:
            limits: {cpu: "4", memory: 4Gi}
          volumeMounts:
            - {name: runs, mountPath: /runs}
      volumes:
        - name: runs
          persistentVolumeClaim: {claimName: lockstep-runs}
