- id: deps/editable
  explains: [deps/install, timeout/dataflow-startup]
  match: |
    is not a valid editable requirement
    (is not installable|does not appear to be a python project)
    looks like a path
  read: |
    (?P<subject>[^\s'"]+)['"]? (?:is not a valid editable|is not installable|does not appear to be)
  summary: the requirement[ {subject}] is a folder that exists only on the launcher, so workers cannot install it
  remedy: build it into a wheel and pass that (--extra_package for Beam), or bake it into the image; Dataflow retries this for ever, so cancel the job
  example: |
    ERROR: tools/ is not a valid editable requirement. It should either be a path to a local project or a VCS URL

- id: deps/no-distribution
  explains: [deps/install]
  codes: PackagesNotFoundError ResolvePackageNotFound
  match: |
    no matching distribution found
    could not find a version that satisfies
    unable to locate package
    requires a different python
    is not a supported wheel on this platform
    there is no package called
  read: |
    (?:found for|the requirement) (?P<subject>[^\s(]+)
  summary: no release of the package[ {subject}] suits this Python and platform, or the index cannot be reached
  remedy: check its name and version against the image's Python, and that the worker has a route to the index
  example: |
    ERROR: No matching distribution found for torch==1.4.0

- id: deps/conflict
  explains: [deps/install]
  codes: ResolutionImpossible VersionConflict ContextualVersionConflict UnsatisfiableError LibMambaUnsatisfiableError DistributionNotFound
  match: |
    (have|has) conflicting dependencies
    no solution found when resolving
    version solving failed
    do not match the hashes
  summary: the requirements contradict each other
  remedy: loosen or pin them until they resolve together, and install from a lock file
  example: |
    ERROR: Cannot install a==1 and b==2 because these package versions have conflicting dependencies.

- id: deps/install
  match: |
    failed (building|to build) (wheel|wheels|installable wheels)
    could not (build wheels|install packages|open requirements file)
    failed to install (packages|requirements|required packages|dependencies|worker packages|workflow)
    (pip|pip3) ~ (install|download) * returned non zero exit status
    (metadata generation failed|subprocess exited with error|legacy install failure)
    (setup py|egg info) ~ (failed with error code|did not run successfully)
    invalid requirement
    failed to create conda environment
    cannot find command git
    externally managed environment
    no such file ~ (tmp pip|pip build|pip req build)
    (apt|apt get|yum|dnf) ~ install * returned non zero
  read: |
    wheels? for (?P<subject>[\w.-]+)
  summary: a package[, {subject},] could not be installed
  remedy: the lines above it say why; bake the dependencies into the image, so that this fails at build time and not on paid workers
  example: |
    ERROR: Failed building wheel for pycocotools

- id: deps/module
  optional: true
  codes: ModuleNotFoundError ClassNotFoundException NoClassDefFoundError
  match: |
    no module named
    cannot find module
    can't locate ~ in inc
    (requires|please install) the ~ (library|package) ~ (not found|pip install|install)
  read: |
    No module named ['"]?(?P<subject>[\w.]*\w)
    (?:ClassNotFoundException|NoClassDefFoundError): (?P<subject>[\w./$]+)
  summary: the module[ {subject}] is not installed where the task runs
  remedy: add it to the image or to the packages sent with the job; what is on your own path does not travel
  example: |
    ModuleNotFoundError: No module named 'sentencepiece'

- id: deps/version
  optional: true
  codes: ImportError NoSuchMethodError NoSuchFieldError UnsupportedClassVersionError IncompatibleClassChangeError AbstractMethodError InvalidClassException
  match: |
    cannot import name
    (undefined symbol|symbol lookup error)
    version (glibc|glibcxx|cxxabi) ~ not found
    numpy ~ (size changed|multiarray failed to import|cannot be run in numpy)
    compiled using numpy 1
    descriptors (cannot|can not) (not |)be created directly
    (unknown opcode|bad marshal data|unsupported pickle protocol|bad magic number in)
    code takes at (most|least) ~ arguments
    module (numpy|tensorflow|torch|jax|keras|pandas|scipy|lib|pkgutil|collections|dill|google protobuf) ~ has no attribute
    detected that pytorch and ~ were compiled with different
    requires python (version|3|2)
    not available in this library
    op type not registered
    module (jaxlib|torch xla|transformers) ~ has no attribute
    mismatched ~ (api version|plugin|version)
    no such method error
  unless: |
    circular import
  read: |
    cannot import name '(?P<subject>[\w.]+)'
  summary: installed packages do not suit each other or the code[ ({subject})]
  remedy: pin the versions that work for you, and use the same ones, and the same Python or Java, where the task runs
  example: |
    ImportError: cannot import name 'soft_unicode' from 'markupsafe'

- id: deps/library
  optional: true
  explains: [deps/version]
  codes: UnsatisfiedLinkError
  match: |
    error while loading shared libraries
    cannot open shared object file
  read: |
    (?P<subject>lib[\w+-]+\.so[\d.]*)
  summary: a system library[, {subject},] is missing from the image
  remedy: install the system package that has it, or start from a base image that does
  example: |
    ImportError: libGL.so.1: cannot open shared object file: No such file or directory

- id: deps/command
  strength: general
  explains: [input/missing]
  match: |
    command not found
    (sh|bash) ~ `: not found`
    bad interpreter
    usr bin env ~ no such file
    exit(ed|) (with |)(code|status) 127
    module(s|) are unknown
    unable to locate a modulefile
    module(s|) ~ cannot be loaded
  read: |
    (?P<subject>[\w./+-]+): (?:command )?not found
  summary: the program[ {subject}] is not installed, or not on the PATH, where the task runs
  remedy: install it in the image or load its module; a script saved with Windows line ends fails alike
  example: |
    run.sh: line 3: samtools: command not found

- id: deps/beam-environment
  explains: [timeout/dataflow-startup]
  match: |
    construction environment and pipeline runtime environment are not compatible
    (sdk|beam|python) version(s|) ~ (mismatch|does not match|do not match)
  summary: the launcher and the workers have different versions of Beam or Python
  remedy: use the same Beam version and Python minor version at submission and in the worker image
  example: |
    Pipeline construction environment and pipeline runtime environment are not compatible.

- id: deps/beam-extra
  match: |
    unable to get (the |)filesystem (for|from) (specified |)path
    no filesystem found for scheme
    google cloud dataflow runner not available
    unknown runner specified
    (install|please install) (apache beam gcp|gcsfs)
    file system scheme (gs|s3) not implemented
    no file system for scheme
    runner was not found on the classpath
    filesystem not supported by this instance
  summary: the support for Google Cloud, or for this kind of path, is not installed
  remedy: install apache-beam[gcp], or the matching extra or connector; in a Java fat jar, merge the service files
  example: |
    ValueError: Unable to get filesystem from specified path, please use the correct path or ensure the required dependency is installed

- id: deps/beam-session
  match: |
    name ~ is not defined ~ while running
    name error * save main session
    (can't|cannot) get attribute ~ on module
    could not load main session
  read: |
    name '(?P<subject>\w+)' is not defined
  summary: >-
    the workers lack a name[, {subject},] that the launcher has: they run other code, or without its main session
  remedy: if the name is in your main module, pass --save_main_session or import inside the function; if it is in a library, give the workers the same version
  example: |
    NameError: name 'json' is not defined [while running 'Parse']

- id: deps/gpu-driver
  optional: true
  explains: [deps/library, image/start]
  match: |
    cuda driver version is insufficient
    (nvidia|cuda) driver (on your system |)is too old
    found no nvidia driver
    nvidia smi has failed
    (driver library|driver) version mismatch
    failed to initialize nvml
    could not select device driver
    nvidia container cli ~ (error|requirement)
    (libcuda so|libnvidia ml so) ~ (cannot open|not found)
    no cuda (gpus are available|capable device is detected)
    (unsupported display driver|forward compatibility was attempted|system not yet initialized)
    torch not compiled with cuda
    (failed to install|unable to install|error installing) ~ (gpu|nvidia) driver(s|)
    (gpu|nvidia) driver(s|) installation failed
  unless: |
    (dso loader|could not load dynamic library|failed call to cuinit)
  summary: >-
    the task cannot use a GPU: the driver is missing or too old for its CUDA, or none was given to the container
  remedy: have the driver installed (installGpuDrivers on Batch), pass the GPU in, and use an image built for a CUDA that the driver supports
  example: |
    RuntimeError: Found no NVIDIA driver on your system.

- id: deps/cuda-kernel
  match: |
    no kernel image is available
    cuda capability ~ is not compatible with the current pytorch
    (ptx|toolchain) ~ unsupported toolchain
    unsupported gpu architecture
    detected cuda version ~ mismatches
    (loaded runtime cudnn|cudnn version incompatibility|dnn library is not found|dnn library initialization failed)
    libdevice not found
  summary: the code was built for another GPU generation, CUDA or cuDNN
  remedy: install the build of the framework that matches this GPU and the image's CUDA
  example: |
    RuntimeError: CUDA error: no kernel image is available for execution on the device

- id: deps/template-launch
  strength: symptom
  match: |
    timeout in polling result file
  summary: the Flex Template's launcher did not report back in time, most often because it is still installing requirements
  remedy: read the launcher's console log; bake the packages into the image, and check the launcher's route to Google's APIs and its right to write the staging bucket
  example: |
    Timeout in polling result file: gs://corpus-bucket/staging/operation_result

- id: deps/workers-never-start
  strength: symptom
  match: |
    appears to be stuck because no worker activity
    (sdk harness|sdk harnesses|sdk worker|sdk container) ~ (failed to start|failed to register|to register|permanently failed)
    (sdk harness|sdk harnesses|sdk worker|sdk container) ~ not (yet |)registered
  summary: the workers never became usable, most often because their packages or image are broken
  remedy: read the worker-startup and kubelet logs, not the job's messages; also check the workers' route to Google's APIs
  example: |
    The Dataflow job appears to be stuck because no worker activity has been seen in the last 1h.

- id: deps/words
  strength: hint
  match: |
    (dependency|dependencies|package|packages|module|library|requirement|requirements|plugin) ~ (not found|missing|not installed|not available|incompatible|failed|could not)
    (version|versions) ~ (mismatch|incompatible|not compatible|is required|too old)
    (please|try|must|need to) (install|upgrade|reinstall)
  summary: something that the job needs seems not to be installed, or in the wrong version
  remedy: install what the message names where the task runs
  example: |
    ERROR: (gcloud.builds.submit) The widget library is not installed.
