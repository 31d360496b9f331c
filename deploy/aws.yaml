AWSTemplateFormatVersion: "2010-09-09"
Description: The roles and the security group that cluster.yaml names.

Parameters:
  Vpc:
    Type: AWS::EC2::VPC::Id
  Subnet:
    Type: AWS::EC2::Subnet::Id
    Description: A private subnet with a route out, for packages and pretrained models.
  AdminCidr:
    Type: String
    Description: The private addresses from which `ray up` connects over SSH.
    AllowedPattern: '(10|172|192)(\.\d{1,3}){3}/([89]|[12]\d|3[0-2])'
  CallsBucket:
    Type: String
    Description: Recordings and labelled data. The cluster only reads it.
  ScoresBucket:
    Type: String
    Description: Output tables, and models with their features and checkpoints under models/.

Resources:
  Nodes:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: ray-ser nodes
      VpcId: { Ref: Vpc }
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: { Ref: AdminCidr } }
  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: { Ref: Nodes }
      IpProtocol: "-1"
      SourceSecurityGroupId: { Ref: Nodes }

  ReadCallsAndKeepModels:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:ListBucket]
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:s3:::${CallsBucket}
              - Fn::Sub: arn:${AWS::Partition}:s3:::${ScoresBucket}
          - Effect: Allow
            Action: [s3:GetObject]
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:s3:::${CallsBucket}/*
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:s3:::${ScoresBucket}/models/*
          # Amazon Connect encrypts every recording with KMS. Any key will do, but only when S3 asks, and
          # only for these buckets. S3 names the bucket if it has a bucket key, and else the object.
          - Effect: Allow
            Action: [kms:Decrypt]
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:kms:*:*:key/*
            Condition:
              StringLike:
                kms:ViaService: s3.*.amazonaws.com
                kms:EncryptionContext:aws:s3:arn:
                  - Fn::Sub: arn:${AWS::Partition}:s3:::${CallsBucket}
                  - Fn::Sub: arn:${AWS::Partition}:s3:::${CallsBucket}/*
          - Effect: Allow
            Action: [kms:Decrypt, kms:GenerateDataKey]
            Resource:
              - Fn::Sub: arn:${AWS::Partition}:kms:*:*:key/*
            Condition:
              StringLike:
                kms:ViaService: s3.*.amazonaws.com
                kms:EncryptionContext:aws:s3:arn:
                  - Fn::Sub: arn:${AWS::Partition}:s3:::${ScoresBucket}
                  - Fn::Sub: arn:${AWS::Partition}:s3:::${ScoresBucket}/*

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: ec2.amazonaws.com }, Action: ["sts:AssumeRole"] }
      ManagedPolicyArns: [{ Ref: ReadCallsAndKeepModels }]
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: ray-ser-worker
      Roles: [{ Ref: WorkerRole }]

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: ec2.amazonaws.com }, Action: ["sts:AssumeRole"] }
      ManagedPolicyArns: [{ Ref: ReadCallsAndKeepModels }]
      Policies:
        - PolicyName: write-tables-and-scale
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # The driver writes the tables. Only `ray-ser compact` deletes files, and this role may not.
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:s3:::${ScoresBucket}/*
              # EC2 cannot limit these to a resource.
              - Effect: Allow
                Action: [ec2:DescribeInstances, ec2:DescribeInstanceTypes]
                Resource: ["*"]
              - Effect: Allow
                Action: [ec2:RunInstances]
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
                Condition:
                  StringEquals: { aws:RequestTag/ray-cluster-name: ray-ser }
              - Effect: Allow
                Action: [ec2:RunInstances]
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}::image/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:key-pair/ray-ser
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:security-group/${Nodes}
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:spot-instances-request/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:subnet/${Subnet}
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:volume/*
              - Effect: Allow
                Action: [ec2:CreateTags]
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
                Condition:
                  StringEquals: { ec2:CreateAction: RunInstances }
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
                Condition:
                  StringEquals: { aws:ResourceTag/ray-cluster-name: ray-ser }
              - Effect: Allow
                Action: [iam:PassRole]
                Resource:
                  - Fn::GetAtt: [WorkerRole, Arn]
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: ray-ser-head
      Roles: [{ Ref: HeadRole }]

Outputs:
  SecurityGroupId:
    Value: { Ref: Nodes }
