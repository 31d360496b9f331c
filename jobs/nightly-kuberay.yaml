# The nightly job on Kubernetes, with the KubeRay operator. Each night gets a cluster of its own, which is
# removed afterwards. Build IMAGE from deploy/Dockerfile, and edit the names in capitals.
# Written for KubeRay 1.6 and 1.7, with the RayCronJob feature gate on. From 1.8, the fields of
# jobTemplate go under jobTemplate.spec.
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: ray-ser-nightly
spec:
  schedule: "30 2 * * *"
  jobTemplate:
    entrypoint: >-
      python /opt/ray-ser/jobs/nightly.py 's3://CALLS_BUCKET/{YYYY}/{MM}/{DD}' s3://SCORES_BUCKET/emotion
      --customer-channel left --workers 56
    shutdownAfterJobFinishes: true
    ttlSecondsAfterFinished: 600
    activeDeadlineSeconds: 82800 # An hour short of the next night's run.
    backoffLimit: 2 # A retry goes on from the last commit.
    rayClusterSpec:
      rayVersion: "2.61.0"
      enableInTreeAutoscaling: true
      authOptions:
        mode: token
      headGroupSpec:
        serviceType: ClusterIP
        rayStartParams:
          num-cpus: "0"
        template:
          spec:
            serviceAccountName: SERVICE_ACCOUNT # Reads CALLS_BUCKET and writes SCORES_BUCKET.
            containers:
              - name: head
                image: IMAGE
                resources:
                  requests: { cpu: "2", memory: 8Gi }
                  limits: { cpu: "2", memory: 8Gi }
      workerGroupSpecs:
        - groupName: cpu
          replicas: 0
          minReplicas: 0
          maxReplicas: 8
          rayStartParams: {}
          template:
            spec:
              serviceAccountName: SERVICE_ACCOUNT
              containers:
                - name: worker
                  image: IMAGE
                  resources:
                    requests: { cpu: "7", memory: 14Gi }
                    limits: { cpu: "7", memory: 14Gi }
