# Its namespace must be at the pod security level "privileged", for the capabilities and host paths.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ktoll
  labels:
    app.kubernetes.io/name: ktoll
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ktoll
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ktoll
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9477"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: ktoll
          # Build it from the Containerfile, and put your registry before the name.
          image: ktoll
          imagePullPolicy: IfNotPresent
          # The pod has a network of its own, so this opens no port on the node.
          args: [serve, --listen, "0.0.0.0:9477"]
          ports:
            - name: metrics
              containerPort: 9477
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
          # The BPF tables are charged to the container, and grow with the node's CPUs.
          resources:
            requests: {cpu: 10m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            # Kubernetes gives added capabilities to root alone.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON]
            seccompProfile:
              type: RuntimeDefault
          # The names of the files in these are those of the pods and containers.
          volumeMounts:
            - {name: containers, mountPath: /var/log/containers, readOnly: true}
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
      volumes:
        - name: containers
          hostPath: {path: /var/log/containers}
        - name: pods
          hostPath: {path: /var/log/pods}
