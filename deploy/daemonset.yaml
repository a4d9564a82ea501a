# One `lull watch` on each node. It needs Kubernetes 1.30, and a namespace whose Pod Security level
# is `privileged`. It does not talk to the API server.
#
# Make the image with `make image`, and put it in your registry with
#   skopeo copy oci-archive:build/lull-image.tar docker://REGISTRY/lull
# `kubectl logs` shows the link to a node's pages, with its token.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lull-watch
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: lull-watch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lull-watch
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: lull
          image: REGISTRY/lull
          command: [lull, watch, --dir, /var/lib/lull, --listen, "0.0.0.0:7455"]
          ports:
            - name: http
              containerPort: 7455
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 30
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
            # No CPU limit: throttling can park lull within a read, where it holds the JVM's mmap lock.
            limits:
              memory: 1200Mi
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # Before Linux 6.10, add SYS_ADMIN and remove allowPrivilegeEscalation, or lull polls.
              add: [SYS_PTRACE, DAC_READ_SEARCH, BPF, PERFMON, CHECKPOINT_RESTORE, SETUID, SETGID]
            seccompProfile:
              type: RuntimeDefault
            # The runtime's default profile and label keep a container from reading processes outside it.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: store
              mountPath: /var/lib/lull
      volumes:
        - name: store
          hostPath:
            path: /var/lib/lull
            type: DirectoryOrCreate
