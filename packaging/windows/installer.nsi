; A per-user installer, which needs no administrator. installers/windows.py defines VERSION, OUTPUT, ICON, SIDEBAR,
; TARGET, KILOBYTES and LISTS, a file with the macros InstallFiles and RemoveFiles.
Target ${TARGET}
ManifestDPIAware true
RequestExecutionLevel user
; The quickest to unpack.
SetCompressor zlib

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh
!include "${LISTS}"

!define PROGRAM "$INSTDIR\BERTology.exe"
!define UNINSTALLER "$INSTDIR\Uninstall.exe"
!define LISTING "Software\Microsoft\Windows\CurrentVersion\Uninstall\BERTology"

Name "BERTology"
BrandingText "BERTology ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\BERTology"
InstallDirRegKey HKCU "${LISTING}" InstallLocation
AllowSkipFiles off
VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "BERTology"
VIAddVersionKey FileDescription "BERTology Setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright ""

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_DIRECTORYPAGE_TEXT_TOP "BERTology will be installed for you alone, in the folder below. This needs no \
administrator and no network."
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!define MUI_FINISHPAGE_TEXT "BERTology is in the Start menu.$\r$\n$\r$\nTo be sure that everything works, choose \
Check This Computer in its Help menu."
!define MUI_WELCOMEFINISHPAGE_BITMAP "${SIDEBAR}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "The program will be removed. Your projects, probes, corpora, downloaded models and \
settings stay."
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A running program cannot be opened for writing, and would be left half replaced.
!macro WaitUntilClosed file
    ${DoWhile} ${FileExists} "${file}"
        ClearErrors
        FileOpen $0 "${file}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Close BERTology first." /SD IDCANCEL IDRETRY +2
        Abort "BERTology is still running."
    ${Loop}
!macroend

!macro Associate ending kind title
    WriteRegStr HKCU "Software\Classes\${ending}" "" "${kind}"
    WriteRegStr HKCU "Software\Classes\${kind}" "" "${title}"
    WriteRegStr HKCU "Software\Classes\${kind}\DefaultIcon" "" "${PROGRAM},0"
    WriteRegStr HKCU "Software\Classes\${kind}\shell\open\command" "" '"${PROGRAM}" "%1"'
!macroend

!macro Dissociate ending kind
    ReadRegStr $0 HKCU "Software\Classes\${ending}" ""
    ${If} $0 == "${kind}"
        DeleteRegValue HKCU "Software\Classes\${ending}" ""
        DeleteRegKey /ifempty HKCU "Software\Classes\${ending}"
    ${EndIf}
    DeleteRegKey HKCU "Software\Classes\${kind}"
!macroend

!define AnnounceAssociations "System::Call 'shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)'"

Function .onInit
    ${IfNot} ${AtLeastWin10}
    ${OrIfNot} ${RunningX64}
        MessageBox MB_ICONSTOP "BERTology needs Windows 10 or 11, with 64 bits." /SD IDOK
        Abort
    ${EndIf}
FunctionEnd

Section
    !insertmacro WaitUntilClosed "${PROGRAM}"
    !insertmacro WaitUntilClosed "$INSTDIR\BERTology.com"
    ; Only the earlier version knows its own files, and any that stayed could be loaded in the place of new ones.
    ReadRegStr $0 HKCU "${LISTING}" InstallLocation
    ${If} $0 == $INSTDIR
        DetailPrint "Removing the earlier version"
        ExecWait '"${UNINSTALLER}" /S _?=$INSTDIR'
    ${EndIf}

    ; First, so that an installation that is cut short can be removed too.
    SetOutPath "$INSTDIR"
    WriteUninstaller "${UNINSTALLER}"
    WriteRegStr HKCU "${LISTING}" DisplayName "BERTology"
    WriteRegStr HKCU "${LISTING}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${LISTING}" DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU "${LISTING}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${LISTING}" UninstallString '"${UNINSTALLER}"'
    WriteRegStr HKCU "${LISTING}" QuietUninstallString '"${UNINSTALLER}" /S'
    WriteRegDWORD HKCU "${LISTING}" EstimatedSize ${KILOBYTES}
    WriteRegDWORD HKCU "${LISTING}" NoModify 1
    WriteRegDWORD HKCU "${LISTING}" NoRepair 1

    !insertmacro InstallFiles

    SetOutPath "$INSTDIR"
    CreateShortcut /NoWorkingDir "$SMPROGRAMS\BERTology.lnk" "${PROGRAM}"
    !insertmacro Associate .bertology BERTology.Project "BERTology project"
    !insertmacro Associate .bertology-pack BERTology.Pack "BERTology pack"
    ${AnnounceAssociations}
SectionEnd

Section Uninstall
    !insertmacro WaitUntilClosed "${PROGRAM}"
    !insertmacro WaitUntilClosed "$INSTDIR\BERTology.com"
    ; File by file, and only folders that are then empty: the user may have put their own work here.
    !insertmacro RemoveFiles
    Delete "${UNINSTALLER}"
    RMDir "$INSTDIR"

    ; These may since have passed to a copy in another folder.
    ReadRegStr $0 HKCU "${LISTING}" InstallLocation
    ${If} $0 == $INSTDIR
        Delete "$SMPROGRAMS\BERTology.lnk"
        !insertmacro Dissociate .bertology BERTology.Project
        !insertmacro Dissociate .bertology-pack BERTology.Pack
        DeleteRegKey HKCU "${LISTING}"
        ${AnnounceAssociations}
    ${EndIf}
SectionEnd
