# A Ray cluster on AWS. Create the stack in deploy/aws.yaml, replace each value marked REPLACE, and run
# `ray up cluster.yaml` from the project's root, with boto3 installed. docs/cluster.md has the steps.
cluster_name: ray-ser # The head's role can start and end only instances with this name in their tags.
auth_mode: token
max_workers: 24
upscaling_speed: 4.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  use_internal_ips: true
  cache_stopped_nodes: false # A stopped machine would keep its disk, and so traces of calls.

auth:
  ssh_user: ubuntu
  ssh_private_key: ~/.ssh/ray-ser.pem

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 } # It plans and commits, and so must not be starved or run out of memory.
    node_config:
      # Every node names a security group and a role. Ray's own would open SSH to the world, and grant
      # all of S3 and EC2.
      <<: &node
        ImageId: ami-REPLACE # Ubuntu 26.04, which has Python 3.14
        KeyName: ray-ser
        SubnetIds: [subnet-REPLACE]
        SecurityGroupIds: [sg-REPLACE]
        IamInstanceProfile: { Name: ray-ser-worker }
        MetadataOptions: { HttpTokens: required }
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: { VolumeSize: 150, VolumeType: gp3, Encrypted: true }
      InstanceType: m7i.xlarge
      IamInstanceProfile: { Name: ray-ser-head }
  cpu:
    min_workers: 0
    max_workers: 20
    resources: { CPU: 16 }
    node_config:
      <<: *node
      InstanceType: c7a.4xlarge # 16 whole cores with bf16, and 2 GiB for each.
      InstanceMarketOptions: { MarketType: spot }
  gpu:
    min_workers: 0
    max_workers: 4
    resources: { CPU: 8, GPU: 1 }
    node_config:
      <<: *node
      ImageId: ami-REPLACE # Ubuntu 26.04 with NVIDIA's driver
      InstanceType: g6.2xlarge

file_mounts:
  ~/ray-ser: .
rsync_exclude: ["**/.git", "**/.venv"]
rsync_filter: [.gitignore]

setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=300 update && sudo apt-get -o DPkg::Lock::Timeout=300 install -y python3.14-venv
  - python3.14 -m venv ~/venv
  # PyPI's torch brings several gigabytes of CUDA libraries, which would delay each new CPU worker.
  - >-
    command -v nvidia-smi || (~/venv/bin/pip install uv &&
    ~/venv/bin/uv pip install --compile-bytecode --python ~/venv/bin/python --torch-backend cpu -c ~/ray-ser/constraints.txt torch)
  - ~/venv/bin/pip install -c ~/ray-ser/constraints.txt ~/ray-ser
  - grep -q venv/bin ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH' >> ~/.bashrc
  - ~/venv/bin/ray-ser download
head_setup_commands:
  - ~/venv/bin/pip install -c ~/ray-ser/constraints.txt boto3 aiobotocore # The autoscaler needs boto3.
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  # With usage statistics off, Ray still reports that they are off, unless the report has nowhere to go.
  - >-
    ulimit -n 65536; RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
