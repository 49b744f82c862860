package scan

// pythonCalls are the calls with which each SDK starts a job or a machine.
var pythonCalls = []call{
	{"aiplatform vertexai", "Vertex AI $1", pattern(`\b(CustomJob(?:\.from_local_script)?|Custom(?:Container|PythonPackage)?TrainingJob|` +
		`HyperparameterTuningJob|PipelineJob|AutoML\w+TrainingJob|create_custom_job|create_hyperparameter_tuning_job|` +
		`create_training_pipeline|create_pipeline_job|create_batch_prediction_job|batch_predict)\(`)},
	{"batch_v1", "Batch create_job", pattern(`\.create_job\(`)},
	{"compute_v1", "Compute Engine $1", pattern(`\b((?:Bulk)?InsertInstanceRequest)\(`)},
	{"instance_resource", "Compute Engine instances.insert", pattern(`\.insert(?:_unary)?\([^()]*\binstance_resource\b`)},
	{"tpu_v2", "Cloud TPU $1", pattern(`\.(create_node|create_queued_resource)\(`)},
	{"dataflow_v1beta3", "Dataflow $1", pattern(`\.(launch_flex_template|launch_template|create_job_from_template)\(`)},
	{"dataproc_v1", "Dataproc $1", pattern(`\.(submit_job|submit_job_as_operation|create_batch|create_cluster)\(`)},
	{"instances()", "Compute Engine instances.$1", pattern(`\binstances(?:\(\))?[\s\\]*\.(insert|bulkInsert)\(`)},
	{"emplates()", "Dataflow $1.$2", pattern(`\b(templates|flexTemplates)(?:\(\))?[\s\\]*\.(launch|create)\(`)},
	{"trainingInput training_input taskGroups", "Google API jobs.create", pattern(`\bjobs(?:\(\))?[\s\\]*\.create\(`)},
	{"DataflowRunner", "Beam pipeline on Dataflow", pattern(`(?s)["'=]DataflowRunner\b.*|\bDataflowRunner\(.*`)},
	{"google_cloud_pipeline_components", "Vertex AI $1",
		pattern(`\b(Custom\w*TrainingJob\w*Op|create_custom_training_job_\w*from_component)\(`)},
	{"kfp", "Kubeflow pipeline", pattern(`@(?:\w+\.)*pipeline\b`)},
	{"airflow", "Airflow $1", pattern(`\b((?:CreateCustom\w*TrainingJob|CreateHyperparameterTuningJob|` +
		`CloudBatchSubmitJob|MLEngine\w*Training\w*|Dataproc(?:Submit|Create)\w+|` +
		`Data[Ff]low(?:Python|Java|Template|Create\w+Job|TemplatedJobStart|StartFlexTemplate)|BeamRun\w+Pipeline|` +
		`SageMaker(?:Training|Processing|Tuning|Transform)|(?:Aws|AWS)?Batch|KubernetesPod|KubernetesJob|GKEStart(?:Pod|Job)|` +
		`ComputeEngineInsertInstance|EC2CreateInstance)Operator)\(`)},
	{"sky.", "SkyPilot $1", pattern(`\bsky\.(launch|exec|jobs\.launch|spot_launch)\(`)},
	{"submitit", "submitit $1", pattern(`\.(submit|map_array|submit_array)\(`)},
	{"#SBATCH", "sbatch script", pattern(`(?s)#SBATCH[ \t]+-.*`)},
	{"dask_jobqueue", "Dask $1", pattern(`\b((?:SLURM|PBS|SGE|LSF|HTCondor)Cluster)\(`)},
	{"create_namespaced_", "Kubernetes $1", pattern(`\.(create_namespaced_(?:job|cron_job|pod|custom_object))\(`)},
	{"TrainerClient TrainingClient", "Kubeflow $1", pattern(`(?:[Cc]lient|\))\.(train|create_job)\(`)},
	{"JobSubmissionClient", "Ray submit_job", pattern(`\.submit_job\(`)},
	{"sagemaker", "SageMaker $1", pattern(`(?:^|[^\w.]|\bsagemaker\.(?:\w+\.)*)` +
		`(Estimator|PyTorch|TensorFlow|HuggingFace|SKLearn|XGBoost|MXNet|` +
		`JumpStartEstimator|ModelTrainer|HyperparameterTuner|(?:Script|SKLearn|PyTorch|PySpark|Framework)?Processor)\(`)},
	{"boto", "AWS $1", pattern(`\.(create_(?:training|processing|transform|hyper_parameter_tuning)_job|run_instances|create_instances|` +
		`request_spot_instances|create_fleet|submit_job|run_job_flow|run_task)\(`)},
	{"azure.ai.ml", "Azure ML job", pattern(`\.jobs\.create_or_update\(`)},
	{"azureml", "Azure ML $1", pattern(`\b(ScriptRunConfig)\(`)},
	{"modal.", "Modal function", pattern(`@(?:app|stub)\.(?:function|cls)\(`)},
	{"metaflow", "Metaflow @$1 step", pattern(`@(batch|kubernetes)\b`)},
}
