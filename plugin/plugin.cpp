// The pass plugin for opt, clang, lld and rustc. docs/plugin.md is its manual.
//
// It differentiates nothing itself. A module that has requests goes to `llgrad plugin`, and comes back
// with its derivatives, so a fault of llgrad's cannot crash the host.

#include "llvm-c/Core.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/SourceMgr.h"

#include <dlfcn.h>
#include <unistd.h>

using namespace llvm;

namespace {

constexpr char Name[] = "llgrad";
/// Carries the settings of a request that waits to the link.
constexpr char SavedSettings[] = "llgrad.settings";

cl::list<std::string> Settings("llgrad-", cl::AlwaysPrefix, cl::value_desc("setting"),
                               cl::desc("A setting of llgrad's, as in -llgrad-strict-fp"));

bool hasRequests(Module &M) {
  return any_of(M.global_values(), [](GlobalValue &G) {
    return G.getName().contains("__enzyme_") || (G.getName().contains("__llgrad_") && !G.use_empty());
  });
}

/// Such a module may be merged with others later, though its pipeline does not say so.
struct NoteUnoptimisedRust : PassInfoMixin<NoteUnoptimisedRust> {
  std::shared_ptr<bool> LinkFollows;
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    if (NamedMDNode *Producers = M.getNamedMetadata("llvm.ident"))
      for (MDNode *Producer : Producers->operands())
        *LinkFollows |= cast<MDString>(Producer->getOperand(0))->getString().starts_with("rustc");
    return PreservedAnalyses::all();
  }
};

/// Under `x == 1.0` the optimiser would replace `x`, and lose its derivative before the link.
void hideEqualities(Module &M) {
  static constexpr CmpInst::Predicate Bounds[] = {CmpInst::FCMP_OLE, CmpInst::FCMP_OGE, CmpInst::FCMP_ULT,
                                                  CmpInst::FCMP_UGT};
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (auto *Test = dyn_cast<FCmpInst>(&I);
          Test && (Test->isEquality() || is_contained(Bounds, Test->getPredicate())))
        for (Use &X : Test->operands())
          if (!isa<Constant>(X)) {
            CallInst *Fence = IRBuilder<>(Test).CreateArithmeticFence(X, X->getType());
            Fence->addFnAttr(Attribute::get(M.getContext(), Name));
            X.set(Fence);
          }
}

struct RevealEqualities : PassInfoMixin<RevealEqualities> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    auto Preserved = PreservedAnalyses::all();
    for (Function &F : M)
      if (F.getIntrinsicID() == Intrinsic::arithmetic_fence)
        for (User *U : make_early_inc_range(F.users()))
          if (auto *Fence = cast<CallInst>(U); Fence->hasFnAttr(Name)) {
            Fence->replaceAllUsesWith(Fence->getArgOperand(0));
            Fence->eraseFromParent();
            Preserved = PreservedAnalyses::none();
          }
    return Preserved;
  }
};

/// Leaves vectorising and unrolling to the link, by having the passes between two of these skip each function.
struct Pause : PassInfoMixin<Pause> {
  bool Starts;
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    for (Function &F : M)
      if (Starts && !F.empty() && !F.hasOptNone()) {
        F.addFnAttr(Attribute::OptimizeNone);
        F.addFnAttr(Name);
      } else if (!Starts && F.hasFnAttribute(Name)) {
        F.removeFnAttr(Attribute::OptimizeNone);
        F.removeFnAttr(Name);
      }
    return PreservedAnalyses::none();
  }
};

/// The link beside this file or, if the file was copied away from that, the one on the path.
ErrorOr<std::string> findProgram() {
  Dl_info Self;
  dladdr(Name, &Self);
  auto Beside = sys::findProgramByName(Name, {sys::path::parent_path(Self.dli_fname)});
  return Beside ? Beside : sys::findProgramByName(Name);
}

DiagnosticLocation locate(const json::Object &Message, LLVMContext &Context) {
  auto Path = Message.getString("file");
  if (!Path)
    return {};
  Module Scratch(Name, Context);
  DIBuilder Builder(Scratch);
  DIFile *File = Builder.createFile(*Path, "");
  DISubprogram *Scope = Builder.createFunction(File, "", "", File, 0, nullptr, 0);
  return DebugLoc(DILocation::get(Context, *Message.getInteger("line"), *Message.getInteger("column"), Scope));
}

void tell(const json::Object &Message, Module &M) {
  LLVMContext &Context = M.getContext();
  StringRef Text = *Message.getString("text");
  Function *F = M.getFunction(Message.getString("function").value_or(""));
  DiagnosticLocation At = locate(Message, Context);
  if (!*Message.getBoolean("is_error")) {
    if (!F || F->empty())
      F = &*find_if(M, [](Function &Other) { return !Other.empty(); });
    if (Context.getDiagHandlerPtr()->isAnalysisRemarkEnabled(Name))
      Context.diagnose(OptimizationRemarkAnalysis(Name, "Tape", At, &F->getEntryBlock()) << Text);
    else
      Context.diagnose(OptimizationRemark(Name, "Tape", At, &F->getEntryBlock()) << Text);
  } else if (F) {
    Context.diagnose(DiagnosticInfoUnsupported(*F, Text, At));
  } else {
    Context.emitError(Text);
  }
}

/// The host keeps its own module, so that is emptied and filled again.
void refill(Module &M, std::unique_ptr<Module> Contents) {
  M.dropAllReferences();
  for (GlobalValue *G : to_vector(make_pointer_range(M.global_values()))) {
    G->removeDeadConstantUsers();
    G->eraseFromParent();
  }
  while (!M.named_metadata_empty())
    M.eraseNamedMetadata(&*M.named_metadata_begin());
  M.setModuleInlineAsm("");
  Linker::linkModules(M, std::move(Contents));
}

struct TemporaryFile {
  SmallString<128> Path;
  explicit TemporaryFile(StringRef Extension) { sys::fs::createTemporaryFile(Name, Extension, Path); }
  ~TemporaryFile() { sys::fs::remove(Path); }
};

struct Resolve : PassInfoMixin<Resolve> {
  bool OptimiserFollows = false;
  /// Known only once the whole pipeline is built.
  std::shared_ptr<bool> LinkFollows = std::make_shared<bool>(false);

  static bool isRequired() { return true; }
  static StringRef name() { return Name; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) {
    auto Preserved = RevealEqualities().run(M, Analyses);
    if (hasRequests(M)) {
      Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager().clear();
      if (Error Failure = ask(M))
        M.getContext().emitError("llgrad: " + toString(std::move(Failure)));
      Preserved = PreservedAnalyses::none();
    }
    if (!*LinkFollows)
      return Preserved;
    hideEqualities(M);
    return PreservedAnalyses::none();
  }

  std::vector<std::string> flags(Module &M) const {
    LLVMContext &Context = M.getContext();
    std::vector<std::string> Flags{"--parent=" + std::to_string(getppid())};
    NamedMDNode *Saved = M.getOrInsertNamedMetadata(SavedSettings);
    for (const std::string &Setting : Settings)
      Saved->addOperand(MDNode::get(Context, MDString::get(Context, "--" + Setting)));
    for (MDNode *Setting : Saved->operands())
      Flags.push_back(cast<MDString>(Setting->getOperand(0))->getString().str());
    if (OptimiserFollows)
      Flags.push_back("--optimiser-follows");
    if (*LinkFollows)
      Flags.push_back("--link-follows");
    if (Context.getLLVMRemarkStreamer() || Context.getDiagHandlerPtr()->isAnyRemarkEnabled(Name))
      Flags.push_back("--remarks");
    return Flags;
  }

  Error ask(Module &M) const {
    auto Program = findProgram();
    if (!Program)
      return createStringError("the plugin cannot find the program `llgrad`; put that on the PATH");
    TemporaryFile Bitcode("bc"), Report("json");
    if (Error Failure = writeToOutput(Bitcode.Path, [&](raw_ostream &Out) {
          WriteBitcodeToFile(M, Out, /*ShouldPreserveUseListOrder=*/true);
          return Error::success();
        }))
      return Failure;

    std::vector<std::string> Flags = flags(M);
    SmallVector<StringRef> Args{*Program, "plugin", Bitcode.Path, Report.Path};
    append_range(Args, Flags);
    if (sys::ExecuteAndWait(*Program, Args) != 0)
      return createStringError("`" + *Program + "` failed");

    auto Text = errorOrToExpected(MemoryBuffer::getFile(Report.Path));
    auto Answer = Text ? json::parse((*Text)->getBuffer()) : Text.takeError();
    if (!Answer)
      return Answer.takeError();
    for (const json::Value &Message : *Answer->getAsObject()->getArray("messages"))
      tell(*Message.getAsObject(), M);
    if (!*Answer->getAsObject()->getBoolean("is_resolved"))
      return Error::success();

    SMDiagnostic Problem;
    auto Resolved = parseIRFile(Bitcode.Path, Problem, M.getContext());
    if (!Resolved)
      return createStringError(Problem.getMessage());
    refill(M, std::move(Resolved));
    return Error::success();
  }
};

void extend(PassBuilder &Builder) {
  using Phase = ThinOrFullLTOPhase;
  auto At = [](OptimizationLevel Level) { return Resolve{{}, Level.getSpeedupLevel() >= 2}; };
  auto LinkFollows = std::make_shared<bool>(false);

  Builder.registerPipelineParsingCallback([](StringRef Pass, ModulePassManager &Passes, auto) {
    if (Pass == Name)
      Passes.addPass(Resolve());
    return Pass == Name;
  });
  Builder.registerPipelineStartEPCallback([=](ModulePassManager &Passes, OptimizationLevel Level) {
    if (Level == OptimizationLevel::O0)
      Passes.addPass(NoteUnoptimisedRust{{}, LinkFollows});
    Passes.addPass(Resolve{{}, At(Level).OptimiserFollows, LinkFollows});
  });
  Builder.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &Passes, OptimizationLevel Level, Phase Now) {
        *LinkFollows |= Now == Phase::ThinLTOPreLink || Now == Phase::FullLTOPreLink;
        if (Now == Phase::ThinLTOPostLink)
          Passes.addPass(At(Level));
      });
  Builder.registerOptimizerEarlyEPCallback([=](ModulePassManager &Passes, OptimizationLevel, Phase Now) {
    if (Now == Phase::FullLTOPreLink)
      Passes.addPass(Pause{{}, true});
    else if (Now == Phase::None) // The native half of a fat object starts here.
      Passes.addPass(RevealEqualities());
  });
  Builder.registerOptimizerLastEPCallback([=](ModulePassManager &Passes, OptimizationLevel, Phase Now) {
    if (Now == Phase::FullLTOPreLink)
      Passes.addPass(Pause{{}, false});
  });
  Builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [=](ModulePassManager &Passes, OptimizationLevel Level) { Passes.addPass(At(Level)); });
}

} // namespace

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
  unsigned Major;
  LLVMGetVersion(&Major, nullptr, nullptr);
  if (Major != LLVM_VERSION_MAJOR)
    reportFatalUsageError("llgrad's plugin needs LLVM 22; use clang-22, opt-22, ld.lld-22 or `cargo llgrad`");
  return {LLVM_PLUGIN_API_VERSION, Name, LLGRAD_VERSION, extend};
}
